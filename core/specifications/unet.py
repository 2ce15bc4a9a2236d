"""The algorithms that train and apply a U-Net."""

from __future__ import annotations

from dataclasses import replace

from ..base.parameters import (
    Choice,
    FileDestination,
    FileInput,
    Integer,
    Number,
    OutputValue,
    RasterList,
    Specification,
    Text,
    as_fields,
)
from ..i18n import lazy_tr
from . import common

_ONNX_FILES = lazy_tr("ONNX models (*.onnx)")

MINUTES = Number("MINUTES", lazy_tr("Time budget (minutes)"), default=10, minimum=0.01, maximum=10_000)
STEPS = Integer(
    "STEPS", lazy_tr("Maximum training steps"), default=5000, minimum=1, maximum=10_000_000, advanced=True
)
ARCHITECTURE = Choice(
    "ARCHITECTURE",
    lazy_tr("Architecture"),
    options={"DC-Unet": lazy_tr("DC-Unet (dilated convolutions)"), "U-Net": lazy_tr("Standard U-Net")},
    advanced=True,
)
TRAIN_UNET = Specification(
    "train_unet",
    [
        RasterList("INPUTS", lazy_tr("Imagery"), optional=False),
        RasterList("LABELS", lazy_tr("Label rasters, one for each input"), needs_layer=True),
        Number("UNLABELLED", lazy_tr("Value of unlabelled pixels in the label rasters"), optional=True),
        replace(
            common.TRAINING, label=lazy_tr("Training polygons, in place of label rasters"), optional=True
        ),
        replace(common.CLASS_FIELD, optional=True),
        MINUTES,
        STEPS,
        ARCHITECTURE,
        Text(
            "ENCODER",
            lazy_tr("Pretrained encoder"),
            lazy_tr(
                "Helps when RGB images have few labels. A directory that contains a ResNet-18's model.safetensors, "
                "or timm/resnet18.a1_in1k to download one (47 MB) from the Hugging Face hub."
            ),
            optional=True,
            advanced=True,
        ),
        *as_fields(
            "inputs",
            replace(
                common.BANDS, label=lazy_tr("Bands, such as 2-4 (default: all but alpha and quality flags)")
            ),
            *common.VALID_AREA,
        ),
        common.SEED,
        FileDestination("MODEL", lazy_tr("Model"), file_filter=_ONNX_FILES, optional=False),
        *common.DEFAULT_REPORTS,
        OutputValue("MEAN_IOU", lazy_tr("Mean IoU on the validation set")),
    ],
)

APPLY_UNET = common.define_mapping(
    "apply_unet",
    parameters=[FileInput("MODEL", lazy_tr("Model"), file_filter=_ONNX_FILES)],
    map_label=lazy_tr("Classes"),
    outputs=[common.CONFIDENCE],
)
