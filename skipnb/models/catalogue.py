"""The book's networks that a configuration can name."""

from collections.abc import Callable

from skipnb import models

MODELS: dict[str, Callable[..., models.Network]] = {
    function.__name__: function
    for function in (
        models.cifar_densenet,
        models.cifar_resnet,
        models.detector,
        models.gated_mlp,
        models.highway_convnet,
        models.highway_mlp,
        models.inception_resnet,
        models.linearised_resnet,
        models.plain_mlp,
        models.preact_resnet,
        models.recurrent_lm,
        models.repvgg,
        models.resnet_variant,
        models.scaled_mlp,
        models.shortcut_mlp,
        models.transfer_classifier,
        models.transformer_lm,
        models.unet,
        models.window_classifier,
    )
}
