"""Finds a rod's conductivity from its temperatures, by gradients that pass through the solve."""

import torch

import ferrule.torch

CELLS = 40
NODES = torch.arange(CELLS)


def temperatures(log_conductivity: torch.Tensor) -> torch.Tensor:
    """The rod is heated throughout, cold at its left end and insulated at its right."""
    k = log_conductivity.exp()
    left, right = NODES[:-1], NODES[1:]
    places = torch.stack(
        [torch.cat([NODES, left, left, right]), torch.cat([NODES, left, right, left])]
    )
    values = torch.cat([k, k[1:], -k[1:], -k[1:]])
    a = torch.sparse_coo_tensor(places, values, (CELLS, CELLS), check_invariants=True)
    return ferrule.torch.solve(a, torch.ones(CELLS, dtype=torch.float64), rtol=1e-11)


truth = torch.sin(NODES.double() / 6)
measured = temperatures(truth)
guess = torch.zeros(CELLS, dtype=torch.float64, requires_grad=True)
optimiser = torch.optim.LBFGS([guess], max_iter=100, line_search_fn="strong_wolfe")


def misfit() -> torch.Tensor:
    optimiser.zero_grad()
    zero = torch.zeros(1, dtype=torch.float64)
    loss = (
        (temperatures(guess).diff(prepend=zero) / measured.diff(prepend=zero)).log().square().sum()
    )
    loss.backward()
    return loss


optimiser.step(misfit)
error = float((guess.detach() - truth).abs().max())
print(f"the largest error of the logarithm is {error:.1e}")
raise SystemExit(error > 1e-4)
