import numpy as np
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.ndimage import find_objects
from torch import nn

from skipnb.datasets.masks import parted
from skipnb.datasets.pictures import read_picture
from skipnb.detection import average_precision, box_iou, boxes_of, detect
from skipnb.detection.boxes import targets_of
from skipnb.files import SAMPLES
from skipnb.models.transfer import Detector

OBJECTS = read_picture(SAMPLES / "nuclei-objects.png").pixels[0]


def coco_precisions(found, truths):
    def entry(image, box, **more):
        x1, y1, x2, y2 = box.tolist()
        return {"image_id": image, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1], **more}

    boxes = [entry(i, box, area=1, iscrowd=0) for i, own in enumerate(truths) for box in own]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "categories": [{"id": 1}],
        "images": [{"id": i} for i in range(len(truths))],
    }
    truth.dataset["annotations"] = [box | {"id": n} for n, box in enumerate(boxes, 1)]
    truth.createIndex()
    guesses = [
        entry(i, b, score=s.item())
        for i, own in enumerate(found)
        for b, s in zip(*own, strict=True)
    ]
    evaluation = COCOeval(truth, truth.loadRes(guesses), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][:, :, 0, 0, -1].mean(1)


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_is_cocos(seed):
    torch.manual_seed(seed)
    truths, found = [], []
    for count in (12, 0, 30, 5):
        corners = 60 * torch.rand(count + 3, 2)
        boxes = torch.cat([corners, corners + 10 + 10 * torch.rand(count + 3, 2)], 1)
        truths.append(boxes[:count])
        guesses = torch.cat([boxes[2:], boxes[:6]])[: 0 if count == 5 else None]
        found.append((guesses + torch.randn_like(guesses), torch.rand(len(guesses))))
    ours = [average_precision(found, truths, iou) for iou in np.linspace(0.5, 0.95, 10)]
    assert ours == pytest.approx(coco_precisions(found, truths), abs=1e-6)
    assert ours[0] > 0.3 > ours[-1]


def test_boxes_from_the_parted_mask_are_the_labelled_objects_boxes():
    true = [[x.start, y.start, x.stop, y.stop] for y, x in filter(None, find_objects(OBJECTS))]
    ours = boxes_of(parted(OBJECTS))
    assert len(true) == 125 and abs(len(ours) - 125) <= 2
    assert box_iou(torch.tensor(true).float(), ours).amax(1).mean() > 0.95


def test_perfect_outputs_decode_to_the_true_boxes():
    mask = torch.zeros(41, 50, dtype=torch.int64)
    mask[3:14, 5:22], mask[20:39, 30:41] = 1, 1
    outputs = targets_of(mask)
    outputs[0] = outputs[0].logit(1e-6)
    model = Detector(nn.Conv2d(1, 1, 1), [], nn.Identity())
    model.forward = lambda x: outputs[None]
    boxes, _ = detect(model, mask[None].float())
    torch.testing.assert_close(boxes[boxes[:, 0].argsort()], boxes_of(mask))


def test_nothing_found_scores_zero_and_nothing_true_is_refused():
    nothing = torch.zeros(0, 4), torch.zeros(0)
    assert average_precision([nothing], [torch.tensor([[0.0, 0, 1, 1]])]) == 0
    with pytest.raises(ValueError, match="at least one true box"):
        average_precision([nothing], [boxes_of(torch.zeros(4, 4))])
