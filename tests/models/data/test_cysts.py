import pytest

from models.data.cysts import CYST_CALIPERS, read_hepatic_cysts, read_measured_cysts
from models.data.sets import OWN_LABELS
from models.errors import ModelError
from tests.support.needs import real_data


def site(data, row):
    (data / CYST_CALIPERS).mkdir()
    (data / CYST_CALIPERS / "index.csv").write_text(f"file,split,x1,y1,x2,y2\n{row}\n", encoding="utf-8-sig")
    return data


def test_each_hepatic_cyst_is_an_outlined_benign_mass_of_one_split():
    cysts = [one for split in ("train", "val", "test") for one in read_hepatic_cysts(real_data(), split)]
    assert sorted(one.name for one in cysts) == sorted((OWN_LABELS / "hepatic_cysts.csv").read_text().split()[1:])
    assert {(one.grade, len(one.cysts), one.masses) for one in cysts} == {("benign", 1, ())}


def test_a_sites_calipers_are_read_where_it_has_any(tmp_path):
    assert read_measured_cysts(tmp_path, "train") == []
    [cyst] = read_measured_cysts(site(tmp_path, "a.png,train,10,20.5,50,60"), "train")
    assert cyst.cyst_calipers[0].tolist() == [[10, 20.5], [50, 60]]


@pytest.mark.parametrize("ends", ["10,20,50", "10,20,fifty,60", "10,20,10,20", "10,20,nan,60"])
def test_a_row_without_two_points_is_named(tmp_path, ends):
    with pytest.raises(ModelError, match=r"two points .* a\.png"):
        read_measured_cysts(site(tmp_path, f"a.png,train,{ends}"), "train")
