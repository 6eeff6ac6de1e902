import re
from importlib.resources import files

import pytest

from node.config import Settings, load_settings
from node.config.load import keys
from node.errors import NodeError
from tests.support.manual import rows

PACS = '[[destinations]]\nname = "pacs"\nae_title = "PACS"\nhost = "127.0.0.1"\nport = 4242\n'


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "node.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "node.toml")

    return from_text


def test_with_no_file_the_defaults_are_closed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = load_settings()
    assert (settings.dicom.host, settings.dicom.port, settings.console.host) == ("127.0.0.1", 11112, "127.0.0.1")
    assert (settings.data_dir, settings.models.device) == (tmp_path / "data", "auto")


def test_paths_start_at_the_files_folder(load, tmp_path):
    settings = load(f'data_dir = "here"\n{PACS}tls = true\nca_file = "ca.pem"')
    assert (settings.data_dir, settings.destinations[0].ca_file) == (tmp_path / "here", tmp_path / "ca.pem")


@pytest.mark.parametrize(
    "typed",
    ["\ufeff" + PACS, PACS.replace("\n", "\r\n"), PACS.replace("4242", '"4242"'), PACS.replace('"PACS"', '" PACS "')],
)
def test_a_file_as_people_save_it(load, typed):
    assert load(typed) == load(PACS)


def test_a_name_is_the_same_however_its_accents_are_composed(load):
    assert load(PACS.replace("pacs", "Ro\u0308ntgen")).destinations[0].name == "R\u00f6ntgen"


def test_variables_win_over_the_file(load, monkeypatch):
    monkeypatch.setenv("SONONODE_DICOM_PORT", "104")
    monkeypatch.setenv("SONONODE_STUDY__QUIET_SECONDS", "5")
    monkeypatch.setenv("SONONODE_SENDERS", '[{"ae_title": "US1", "host": "10.0.0.0/8"}]')
    settings = load('[dicom]\nport = 1\nae_title = "AI"')
    assert (settings.dicom.port, settings.dicom.ae_title, settings.study.quiet_seconds) == (104, "AI", 5)
    assert settings.senders[0].host == "10.0.0.0/8"


def test_a_wrong_variable_is_named(load, monkeypatch):
    monkeypatch.setenv("SONONODE_DICOM_PORT", "many")
    with pytest.raises(NodeError, match=r"^SONONODE_DICOM_PORT: dicom.port should be a valid integer"):
        load("")
    monkeypatch.setenv("SONONODE_DATADIR", "x")
    with pytest.raises(NodeError, match="did you mean SONONODE_DATA_DIR"):
        load("")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("[study]\nquiet_secs = 5", "study.quiet_secs is an unknown key: did you mean study.quiet_seconds?"),
        ('[dicom]\ndata_dir = "x"', "did you mean data_dir, above the first heading?"),
        (
            PACS.replace("ae_title", "aetitle"),
            "destinations[1].aetitle is an unknown key: did you mean destinations.ae_title?",
        ),
        (PACS.replace("[[destinations]]", "[destinations]"), "write [[destinations]] with double brackets"),
        (PACS.replace("port = 4242", ""), "destinations[1] needs port"),
        (PACS.replace("127.0.0.1", "pacs:104"), "host name or an IP address with no port"),
        (PACS.replace("127.0.0.1", "10.0.0.300"), "host name or an IP address"),
        (PACS.replace('"PACS"', "“PACS”"), "straight quotes"),
        (PACS + 'ca_file = "ca.pem"', "would send in the clear"),
        (PACS + PACS, "two destinations are named 'pacs'"),
        (PACS + '[[routes]]\nname = "a"\nforward = "pcas"', "unknown destination 'pcas': did you mean 'pacs'?"),
        ('[[destinations]]\nname = "w"\nurl = "https://host:port/x"', "url has a host or port that can't be read"),
        ('[dicom]\nae_title = "SEVENTEEN_LETTERS"', "1 to 16 ASCII characters"),
        ("[dicom]\nport = true", "dicom.port must be a number"),
        ("[study]\nquiet_seconds = nan", "finite"),
        ('database_url = "mysql://x"', "must start with postgresql://"),
        ('database_url = "postgresql://u:secret@host:port/db"', "host or port that can't be read"),
        ('data_dir = ""', "data_dir is empty"),
    ],
)
def test_each_fault_is_one_sentence_that_says_what_to_fix(load, typed, said):
    with pytest.raises(NodeError) as raised:
        load(typed)
    assert said in str(raised.value) and "node.toml" in str(raised.value)
    assert "\n" not in str(raised.value) and "secret" not in str(raised.value)


def test_another_encoding_is_named(load):
    with pytest.raises(NodeError, match="isn't UTF-8"):
        load(PACS, "utf-16")


def test_the_template_is_the_defaults_and_its_examples_are_valid(load, tmp_path):
    template = (files("ops") / "sononode.toml").read_text()
    assert load(template) == load("")
    everything = load(re.sub(r"^# (?=\[|\w+ = )", "", template, flags=re.MULTILINE))
    assert len(everything.routes) == len(everything.destinations) == 2 and everything.dicom.tls


def test_the_manual_lists_every_key():
    assert sorted(row[0] for row in rows("configuration.md", "Key")) == sorted(".".join(key) for key in keys(Settings))
