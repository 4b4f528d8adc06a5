"""Measurements on a model. Each leaves the model as it found it."""

from skipnb.probes.cost import count_macs, count_parameters
from skipnb.probes.crops import view_probabilities
from skipnb.probes.gates import gate_activity, lesion_losses, thresholded
from skipnb.probes.gradients import flow
from skipnb.probes.lesions import lesioned, movable_blocks
from skipnb.probes.memory import peak_memory
from skipnb.probes.paths import path_gradients
from skipnb.probes.readouts import linear_probes
from skipnb.probes.responses import layer_responses
from skipnb.probes.reuse import connection_weights, cut_connections
from skipnb.probes.surface import loss_surface

__all__ = [
    "connection_weights",
    "count_macs",
    "count_parameters",
    "cut_connections",
    "flow",
    "gate_activity",
    "layer_responses",
    "lesion_losses",
    "lesioned",
    "linear_probes",
    "loss_surface",
    "movable_blocks",
    "path_gradients",
    "peak_memory",
    "thresholded",
    "view_probabilities",
]
