import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Arrays = dict[str, Array]


def weights(start: float, length: float, bins: int, ratio: int, pixels: int) -> Array:
    """What each pixel of an axis counts for in each sample of each bin."""
    count = ratio or max(int(np.ceil(length / bins)), 0)
    within = (np.arange(count) + 0.5) / max(count, 1)
    at = (start + (np.arange(bins)[:, None] + within) * length / bins)[..., None]
    tent = np.maximum(1 - abs(at.clip(0, pixels - 1) - np.arange(pixels)), 0)
    return np.where((at < -1) | (at > pixels), 0, tent)


def ref(inputs: Arrays, attributes: Arrays, version: str) -> Arrays:
    value = {name: array.item() for name, array in attributes.items()}
    half_pixel, ratio = value["coordinate_transformation_mode"], int(value["sampling_ratio"])
    height, width = int(value["output_height"]), int(value["output_width"])
    x = inputs["X"].astype(np.float64)
    boxes = inputs["rois"].astype(np.float64) * value["spatial_scale"] - half_pixel / 2
    shortest = -np.inf if half_pixel else 1
    y = np.zeros((len(boxes), x.shape[1], height, width))
    for r, (x1, y1, x2, y2) in enumerate(boxes):
        rows = weights(y1, max(y2 - y1, shortest), height, ratio, x.shape[2])
        columns = weights(x1, max(x2 - x1, shortest), width, ratio, x.shape[3])
        if rows.size == 0 or columns.size == 0:
            continue
        image = x[int(inputs["batch_indices"][r])]
        terms = np.einsum("ash,btw,chw->cabsthw", rows, columns, image)
        if value["mode"] == 1:
            y[r] = terms.sum((5, 6)).mean((3, 4))
            continue
        # ONNX takes the largest of a sample's four weighted corners, not their sum. A corner of no
        # weight still counts, as 0.
        weighted = np.einsum("ash,btw->absthw", rows, columns) > 0
        largest = np.where(weighted, terms, -np.inf).max((5, 6))
        y[r] = np.where(weighted.sum((4, 5)) < 4, np.maximum(largest, 0), largest).max((3, 4))
    return {"Y": y}
