"""Learning from a teacher, in the two stages of FitNets (Romero et al., 2015)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Network
from skipnb.tasks.classes import Classification
from skipnb.tasks.task import logits_of

TEMPERATURE = 3.0


class Imitation(Classification):
    def learn_from(self, teacher: nn.Module) -> None:
        raise NotImplementedError


class Hints(Imitation):
    """The targets are the teacher's last hidden layer. The error is the share left unexplained."""

    @torch.no_grad()
    def learn_from(self, teacher: nn.Module) -> None:
        if not isinstance(teacher, Network):
            raise OptionError("Hints need a teacher that is a Network(stem, body, head).")
        self.splits = {n: (x, teacher.body(teacher.stem(x))) for n, (x, _) in self.splits.items()}

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        if outputs.shape != targets.shape:
            raise OptionError(
                f"These hints need {targets.shape[1]} outputs, not {outputs.shape[1]}."
            )
        loss = F.mse_loss(outputs.float(), targets)[None]
        return {"loss": loss, "error": (loss / targets.var(0).mean()).clamp(max=1)}


class Distillation(Imitation):
    """Training adds the divergence from the teacher's softened answers; evaluation does not."""

    @torch.no_grad()
    def learn_from(self, teacher: nn.Module) -> None:
        self.answers = (logits_of(teacher(self.splits["train"][0])) / TEMPERATURE).softmax(1)

    def batch(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        x, y = super().batch(choices)
        return x, torch.column_stack([y, self.answers[choices[:, 0]]])

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        if targets.ndim == 1:
            return super().score(outputs, targets)
        scores = super().score(outputs, targets[:, 0].long())
        softened = (outputs.float() / TEMPERATURE).log_softmax(1)
        divergence = F.kl_div(softened, targets[:, 1:], reduction="batchmean")
        # Softening shrinks the gradient by the square of the temperature.
        return scores | {"loss": scores["loss"] + TEMPERATURE**2 * divergence}
