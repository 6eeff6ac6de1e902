"""The `sononode` command with an analyser that needs no model. Parts are forked, so they inherit the change.

An image whose top-left pixel is `KILLS` kills its worker, and one whose pixel is `HANGS` hangs it.
"""

import os
import signal
import time

from tests.support.dicom import ScriptedAnalyser

KILLS, HANGS = 1, 2


class Treacherous(ScriptedAnalyser):
    def analyse(self, panes):
        if panes[0].pixels[0, 0] == KILLS:
            os.kill(os.getpid(), signal.SIGKILL)
        if panes[0].pixels[0, 0] == HANGS:
            time.sleep(3600)
        return super().analyse(panes)


if __name__ == "__main__":
    from ops.cli.main import main
    from workers import worker

    worker.load_models = lambda settings: Treacherous()
    main()
