"""The size and power of the paired test at the 5% level. Run `python -m benchmarks.coverage_ranking`.

The outcome is pure noise of variance 1, and each model gives one column of variance 1 a coefficient, so both
true errors are known. For the size they are equal. For the power the first is 10% larger.
"""

import argparse

import numpy as np
from sklearn.linear_model import LinearRegression

import rootlasso as rl
from benchmarks.coverage_populations import Noise, gaussian

SECOND_COEF = 0.5


def student(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.standard_t(3, n) / np.sqrt(3)


def lognormal(rng: np.random.Generator, n: int) -> np.ndarray:
    return (rng.lognormal(size=n) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))


def exponential(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.exponential(size=n) - 1


# The laws of the noise, of the first model's column, and of the second's.
DESIGNS = {
    "Gaussian": (gaussian, gaussian, gaussian),
    "t(3) noise": (student, gaussian, gaussian),
    "lognormal noise": (lognormal, gaussian, gaussian),
    "t(3) columns": (gaussian, student, student),
    "first column exponential": (gaussian, exponential, gaussian),
    "second column exponential": (gaussian, gaussian, exponential),
    "second column t(3)": (gaussian, gaussian, student),
}


def rejection_rate(laws: tuple[Noise, ...], n: int, error_ratio: float, draws: int) -> float:
    first_coef = np.sqrt(error_ratio**2 * (1 + SECOND_COEF**2) - 1)
    models = [LinearRegression().fit(np.eye(3, 2), y) for y in ([first_coef, 0, 0], [0, SECOND_COEF, 0])]
    rng, count = np.random.default_rng(n), 0
    for _ in range(draws):
        y, *columns = (law(rng, n) for law in laws)
        count += rl.compare(*models, np.column_stack(columns), y).rejected
    return count / draws


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="for each size; the power takes a quarter")
    draws = parser.parse_args().draws
    print("| Design | Size, 200 | Size, 1,000 | Power, 1,000 |\n|---|---|---|---|")
    for name, laws in DESIGNS.items():
        cells = [(200, 1.0, draws), (1000, 1.0, draws), (1000, 1.1, draws // 4)]
        rates = " | ".join(f"{rejection_rate(laws, *cell):.1%}" for cell in cells)
        print(f"| {name} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
