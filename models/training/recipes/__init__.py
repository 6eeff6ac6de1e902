"""How each shipped bundle is trained, in the order of the cascade."""

from models.training.recipes import frame, hydronephrosis, liver_mass, renal_cyst, scan_area

RECIPES = {
    module.RECIPE.metadata.name: module.RECIPE for module in (scan_area, frame, liver_mass, hydronephrosis, renal_cyst)
}
