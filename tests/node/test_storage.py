import pytest

from node.storage import DataFolder


@pytest.fixture
def folder(tmp_path):
    return DataFolder(tmp_path / "data")


def test_tidy_leaves_a_file_that_is_being_written_or_was_kept(folder):
    writing, kept = folder.create("images"), folder.create("images")
    kept.sync()
    kept.keep()
    folder.tidy(lambda path: False)
    assert writing.path.exists() and kept.path.exists()
    writing.discard()


@pytest.mark.parametrize("committed", [True, False])
def test_the_database_decides_on_a_file_whose_writer_is_gone(folder, committed):
    file = folder.create("results")
    file.close()
    folder.tidy(lambda path: committed and path == file.relative)
    assert file.path.exists() == committed
    assert not list((folder.root / "unsettled").iterdir())
