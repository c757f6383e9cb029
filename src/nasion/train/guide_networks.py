"""The two networks that work before Liu's: the locator finds a face, and the guide labels its surface."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nasion.align import range_map, windows

# The guide's outputs are of order 1; these turn them into mm.
FLOW_UNIT_MM = 4.0


class Locator(nn.Module):
    """(N, PIXELS²) window pictures to (N, 14): the log-odds of a face, and the window's correction."""

    def __init__(self, width: int = 320) -> None:
        super().__init__()
        self.first = nn.Linear(2 * windows.PIXELS**2, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(2)
        )
        self.last = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 14))

    def forward(self, pictures: Tensor) -> Tensor:
        seen = (pictures > 0).float()
        hidden = functional.relu(self.first(torch.cat([seen - 0.5, 5 * seen * (pictures - 1.85)], dim=1))).float()
        for block in self.blocks:
            hidden = hidden + block(hidden)
        with torch.autocast(pictures.device.type, enabled=False):
            return self.last(hidden)


class Convolution(nn.Module):
    """Convolution, batch norm and ReLU. The kernel is stored as a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, *, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.weight = nn.Parameter(torch.randn(outputs, size * size * inputs) / (size * inputs**0.5))
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, image: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), self.size, self.size, -1).permute(0, 3, 1, 2)
        image = functional.conv2d(image, kernel, stride=self.stride, padding=(self.size - 1) // 2)
        return functional.relu(self.norm(image), inplace=True)


class Guide(nn.Module):
    """A U-Net from (N, 128, 128) range maps to (N, 64, 64, 6).

    For each 2 x 2 block: the step in mm from its point to the same point of the template (3), the log of
    that step's expected error in mm, the log-odds of bare skin, and log(1 + the gap between the lips in mm).
    """

    def __init__(self, widths: tuple[int, ...] = (32, 64, 96, 128)) -> None:
        super().__init__()
        fine, *coarser = widths
        self.stem = Convolution(16, fine)
        self.down = nn.ModuleList(
            nn.Sequential(Convolution(a, b, stride=2), Convolution(b, b)) for a, b in zip(widths, coarser, strict=False)
        )
        # Learnt per pixel: the map is aligned, so where a pixel lies says much about what it is.
        sizes = [range_map.SIZE >> level for level in range(1, len(widths) + 1)]
        self.places = nn.ParameterList(torch.zeros(1, s, s, w) for s, w in zip(sizes[1:], coarser, strict=True))
        self.bottom = nn.Sequential(Convolution(widths[-1], widths[-1]), Convolution(widths[-1], widths[-1]))
        self.whole = nn.Sequential(nn.Linear(widths[-1], 128), nn.ReLU(), nn.Linear(128, widths[-1]))
        self.narrow = nn.ModuleList(Convolution(b, a, size=1) for a, b in zip(widths, coarser, strict=False))
        self.up = nn.ModuleList(Convolution(w, w) for w in widths[:-1])
        self.more = nn.ModuleList(Convolution(w, w) for w in widths[1:-1])
        self.head = nn.Linear(fine, 6)
        self.coarse_head = nn.Conv2d(widths[2], 3, 1)
        self.units: Tensor
        self.register_buffer("units", torch.tensor([FLOW_UNIT_MM] * 3 + [1.0, 3.0, 1.0]))

    def forward(self, distances: Tensor) -> Tensor:
        blocks = functional.pixel_unshuffle(_relief(distances), 2)
        levels = [self.stem(blocks.contiguous(memory_format=torch.channels_last))]
        for down, place in zip(self.down, self.places, strict=True):
            halve, deepen = down.children()
            image = halve(levels[-1])
            levels.append(image + deepen(image + place.permute(0, 3, 1, 2).to(image.dtype)))
        image = levels.pop()
        image = image + self.bottom(image + self.whole(image.mean(dim=(2, 3)))[..., None, None])
        for k in reversed(range(len(levels))):
            image = self.up[k](levels[k] + _double(self.narrow[k](image)))
            if k:
                image = image + self.more[k - 1](image)
            if k == 2:
                # The smooth part of the flow is read off here, which leaves the fine levels the detail.
                smooth = functional.interpolate(self.coarse_head(image).float(), scale_factor=4, mode="bilinear")
        outputs = self.head(image.permute(0, 2, 3, 1)).float()
        return (outputs + functional.pad(smooth.permute(0, 2, 3, 1), (0, 3))) * self.units


def _double(image: Tensor) -> Tensor:
    return functional.interpolate(image, scale_factor=2)


def _relief(distances: Tensor) -> Tensor:
    """(N, 4, H, W): where there is surface, its distance, and its slopes across and down, all bounded."""
    seen = (distances > 0).float()
    across = (distances[:, :, 1:] - distances[:, :, :-1]) * seen[:, :, 1:] * seen[:, :, :-1]
    down = (distances[:, 1:] - distances[:, :-1]) * seen[:, 1:] * seen[:, :-1]
    slopes = [functional.pad(across, (0, 1)), functional.pad(down, (0, 0, 0, 1))]
    return torch.stack([seen - 0.5, seen * (distances - 85) / 20, *(3 * s / (2 + s.abs()) for s in slopes)], 1)
