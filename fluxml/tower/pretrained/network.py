"""The network, and its file. Tensors are records × days × half-hours × channels."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad, silu, softplus

from fluxml.errors import InputError, check_format
from fluxml.models.nn.turns import borrowed_generator
from fluxml.tower.pretrained.inputs import CHANNELS, STEPS

FORMAT_VERSION = 1
WIDTH = 32
TOKEN = 64
BASIS = 10
HEAD = 96
DILATIONS = [(1, 3, 9, 18), (1, 2, 6, 14)]  # days, in each block
NEIGHBOURS = (-2, -1, 1, 2)
ALONG_STEPS = (1.5, 5.0, 16.0)
ACROSS_DAYS = (1.5, 6.0)


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _fading(rows: Tensor, columns: Tensor, span: Tensor | float) -> Tensor:
    """Weights that fall with distance. The cap keeps them from becoming denormal, which is slow."""
    return torch.exp(-((rows[:, None] - columns).abs() / span).clamp(max=20))


class Block(nn.Module):
    """Corrects the prediction from its errors at the measured steps, in two ways.

    The errors are regressed on learned functions of the weather, over the days around each day. And they are
    summed into a token a day, which is mixed with other days' and then modulates the day's steps.
    """

    def __init__(self, dilations: tuple[int, ...], spans: tuple[float, float]) -> None:
        super().__init__()
        self.dilations = dilations
        self.basis = nn.Linear(WIDTH, BASIS + 1)
        self.spans = nn.Parameter(torch.tensor(spans).log())
        self.summary = nn.Linear(3 * WIDTH + 3, TOKEN)
        self.mixers = nn.ModuleList(nn.Linear(3 * TOKEN, 2 * TOKEN) for _ in dilations)
        self.modulation = _zeroed(nn.Linear(TOKEN, 2 * WIDTH))
        self.step = nn.Linear(WIDTH, WIDTH)
        self.fitted = nn.Linear(3, WIDTH, bias=False)
        self.out = _zeroed(nn.Linear(WIDTH, 3))

    def forward(
        self, h: Tensor, token: Tensor, value: Tensor, flux: Tensor, known: Tensor
    ) -> tuple[Tensor, ...]:
        error = (flux - value) * known
        days = h.shape[1]
        fits = self._regressed(h, error, known)
        weights = torch.stack([error.clamp(-2, 2) / 6, known / STEPS, torch.full_like(known, 1 / STEPS)], 2)
        totals = torch.stack([known.mean(2), 4 * error.mean(2), 4 * error.abs().mean(2)], 2)
        token = token + self.summary(torch.cat([(weights @ h).flatten(2), totals], 2))
        for dilation, mixer in zip(self.dilations, self.mixers, strict=True):
            own = layer_norm(token, (TOKEN,))
            around = pad(own, (0, 0, dilation, dilation))
            change, gate = mixer(torch.cat([around[:, :days], own, around[:, -days:]], 2)).chunk(2, 2)
            token = token + 0.5 * change * silu(gate)
        gain, shift = self.modulation(layer_norm(token, (TOKEN,)))[:, :, None].chunk(2, 3)
        mixed = self.step(h) + self.fitted(torch.cat([4 * fits, value[..., None]], 3))
        h = h + silu(torch.addcmul(shift, mixed, 1 + gain))
        out = self.out(h)
        return h, token, value + 0.3 * out[..., 0] + (fits * (0.3 + out[..., 1:])).sum(3)

    def _regressed(self, h: Tensor, error: Tensor, known: Tensor) -> Tensor:
        basis, trust = self.basis(h).split([BASIS, 1], 3)
        weighted = basis * (torch.sigmoid(trust) * (known * torch.rsqrt(1 + error**2))[..., None])
        products = weighted.transpose(2, 3) @ torch.cat([basis, error[..., None]], 3) / 4
        day = torch.arange(h.shape[1], device=h.device)
        fading = torch.stack([_fading(day, day, span) for span in self.spans.exp()])
        summed = (fading @ products.flatten(2)[:, None]).unflatten(3, (BASIS, BASIS + 1))
        slopes = torch.linalg.solve(summed[..., :-1] + torch.eye(BASIS, device=h.device), summed[..., -1])
        return basis @ slopes.permute(0, 2, 3, 1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.Linear(CHANNELS, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
        self.blocks = nn.ModuleList(map(Block, DILATIONS, [(6.0, 25.0), (1.0, 8.0)]))
        nearby = 2 * (len(ALONG_STEPS) + len(ACROSS_DAYS) + len(NEIGHBOURS))
        self.day = nn.Linear(TOKEN, HEAD)
        self.step = nn.Linear(CHANNELS + WIDTH + 1 + nearby, HEAD)
        self.head = nn.Sequential(
            nn.SiLU(), nn.Linear(HEAD, HEAD), nn.SiLU(), _zeroed(nn.Linear(HEAD, 2 + nearby // 2))
        )

    def forward(
        self, x: Tensor, guess: Tensor, flux: Tensor, known: Tensor, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The flux and its expected absolute error, at the places `wanted` in the flattened steps."""
        h = self.embedding(x)
        token = x.new_zeros((*x.shape[:2], TOKEN))
        value = guess
        for block in self.blocks:
            h, token, value = block(h, token, value, flux, known)
        errors, support = (
            _nearby(((flux - value) * known).clamp(-3, 3), known).flatten(1, 3).index_select(1, wanted)
        )
        x, h, value = (each.flatten(0, 2).index_select(0, wanted) for each in (x, h, value[..., None]))
        errors = errors / (support + 0.5)
        day = self.day(layer_norm(token, (TOKEN,))).flatten(0, 1).index_select(0, wanted // STEPS)
        out = self.head(day + self.step(torch.cat([x, h, value, 4 * errors, support.log1p()], 1)))
        return value[:, 0] + 0.3 * out[:, 0] + (out[:, 2:] * errors).sum(1), softplus(out[:, 1] - 1) + 0.01


def _nearby(error: Tensor, known: Tensor) -> Tensor:
    """Fading sums of the errors and of the measured steps: along the days, across them, and at each neighbour."""
    both = torch.stack([error, known])
    step, day = (torch.arange(size, device=error.device) for size in (STEPS, error.shape[1]))
    wide = torch.arange(-STEPS, 2 * STEPS, device=error.device)
    padded = pad(both, (0, 0, 1, 1))
    kernels = [_fading(wide, step, span) for span in ALONG_STEPS]
    kernels += [(wide[:, None] == step + offset).float() for offset in NEIGHBOURS]
    along = torch.cat([padded[:, :, :-2], both, padded[:, :, 2:]], 3) @ torch.stack(kernels, 2).flatten(1)
    hours = both @ _fading(step, step, 2.0)
    across = torch.stack([_fading(day, day, span) @ hours for span in ACROSS_DAYS], 4)
    return torch.cat([along.unflatten(3, (STEPS, -1)), across], 4)


def save_network(network: Network, path: Path, about: dict[str, Any]) -> None:
    weights = {name: value.detach().cpu().contiguous() for name, value in network.state_dict().items()}
    save_file(weights, path, {"fluxml": json.dumps({"format_version": FORMAT_VERSION, **about})})


def load_network(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network, and what its file says of its training."""
    try:
        with safe_open(path, framework="pt") as file, borrowed_generator():
            about = json.loads(file.metadata()["fluxml"])
            network = Network()
            check_format(str(path), about["format_version"], FORMAT_VERSION)
            network.load_state_dict({name: file.get_tensor(name) for name in network.state_dict()})
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError):
        raise InputError(
            f"{path} holds no weights of a gap filler. Give a file from 'fluxml pretrain'."
        ) from None
    return network.eval(), about
