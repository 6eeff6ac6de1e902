from models.data.cysts import read_hepatic_cysts
from models.data.sets import OWN_LABELS
from tests.support.needs import real_data


def test_each_hepatic_cyst_is_an_outlined_benign_mass_of_one_split():
    cysts = [one for split in ("train", "val", "test") for one in read_hepatic_cysts(real_data(), split)]
    assert sorted(one.name for one in cysts) == sorted((OWN_LABELS / "hepatic_cysts.csv").read_text().split()[1:])
    assert {(one.grade, len(one.cysts), one.masses) for one in cysts} == {("benign", 1, ())}
