"""Architectures. Each is a stem, a body of blocks and a head, and returns logits."""

from skipnb.models.blocks import Add, Block, Concat, Gate, Network, Scale
from skipnb.models.densenet import cifar_densenet, imagenet_densenet
from skipnb.models.gated import gated_mlp
from skipnb.models.highway_conv import highway_convnet
from skipnb.models.hyper import sinkhorn
from skipnb.models.imagenet import imagenet_resnet
from skipnb.models.inception import inception_resnet
from skipnb.models.linearised import linearised_resnet
from skipnb.models.mlp import highway_mlp, plain_mlp, shortcut_mlp
from skipnb.models.needs import Needs
from skipnb.models.preact import preact_resnet
from skipnb.models.pretrained import from_hub, imagenet_classes, pretrained_resnet
from skipnb.models.recurrent import recurrent_lm
from skipnb.models.repvgg import merge_branches, repvgg
from skipnb.models.resnet import cifar_resnet
from skipnb.models.scaled import scaled_mlp
from skipnb.models.transfer import detector, transfer_classifier
from skipnb.models.transformer import transformer_lm
from skipnb.models.unet import unet
from skipnb.models.variants import resnet_variant
from skipnb.models.vgg import vgg
from skipnb.models.window import window_classifier

__all__ = [
    "Add",
    "Block",
    "Concat",
    "Gate",
    "Needs",
    "Network",
    "Scale",
    "cifar_densenet",
    "cifar_resnet",
    "detector",
    "from_hub",
    "gated_mlp",
    "highway_convnet",
    "highway_mlp",
    "imagenet_classes",
    "imagenet_densenet",
    "imagenet_resnet",
    "inception_resnet",
    "linearised_resnet",
    "merge_branches",
    "plain_mlp",
    "preact_resnet",
    "pretrained_resnet",
    "recurrent_lm",
    "repvgg",
    "resnet_variant",
    "scaled_mlp",
    "shortcut_mlp",
    "sinkhorn",
    "transfer_classifier",
    "transformer_lm",
    "unet",
    "vgg",
    "window_classifier",
]
