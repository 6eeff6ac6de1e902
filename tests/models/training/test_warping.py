import torch

from models.training.warping import warped


def discs(side):
    y, x = (torch.stack(torch.meshgrid(*[torch.arange(side)] * 2, indexing="ij")) + 0.5) / side
    return (torch.hypot(x - 0.4, y - 0.6) < 0.2).float().expand(12, 1, side, side)


def test_a_coarse_map_moves_with_its_image():
    torch.manual_seed(0)
    batch = warped({"image": discs(128), "masks": discs(32), "scores": torch.ones(12, 2)}, 0.15)

    seen = torch.nn.functional.avg_pool2d(batch["image"], 4)
    assert (seen - batch["masks"]).abs().mean() < 0.3 * (seen - discs(32)).abs().mean()
    assert torch.equal(batch["scores"], torch.ones(12, 2))


def test_boxes_are_never_blended():
    torch.manual_seed(0)
    boxes = warped({"image": discs(128), "boxes": 3 + 4 * discs(32)}, 0.15)["boxes"]

    assert set(boxes.unique().tolist()) == {3, 7}
