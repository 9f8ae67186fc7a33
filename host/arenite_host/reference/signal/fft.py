"""The fixed-point FFT in NumPy. Complex values are int64 arrays whose first axis is (real, imaginary)."""

import numpy as np

from arenite_host.graph.graph import Array, Operator
from arenite_host.reference.integers import ends, int32, wide
from arenite_host.reference.interpreter import References


def _radices(count: int) -> list[int]:
    """Outermost first."""
    found = []
    for radix in (4, 2, 3, 5):
        while count > 1 and count % radix == 0:
            found.append(radix)
            count //= radix
    return found


def _phasors(phases: Array, dtype: np.dtype, is_inverse: bool) -> Array:
    phases = phases if is_inverse else -phases
    return wide(np.floor(0.5 + ends(dtype)[1] * np.stack([np.cos(phases), np.sin(phases)])))


def _stage_twiddles(count: int, dtype: np.dtype, is_inverse: bool) -> Array:
    return _phasors(2 * np.pi * np.arange(count) / count, dtype, is_inverse)


def _untangling_twiddles(count: int, dtype: np.dtype, is_inverse: bool) -> Array:
    return _phasors(np.pi * (np.arange(count // 2 + 1) / count + 0.5), dtype, is_inverse)


def _times_i(z: Array) -> Array:
    return np.stack([-z[1], z[0]])


class _Transform:
    """A complex transform of `count` points, along the last axis."""

    def __init__(self, count: int, dtype: np.dtype, is_inverse: bool) -> None:
        self._dtype, self._is_inverse = dtype, is_inverse
        self._bits = 8 * dtype.itemsize - 1
        self._twiddles = _stage_twiddles(count, dtype, is_inverse)

    def narrow(self, values: Array) -> Array:
        return wide(values.astype(self._dtype))

    def _round(self, products: Array) -> Array:
        return self.narrow((products + (1 << self._bits - 1)) >> self._bits)

    def divide(self, z: Array, divisor: int) -> Array:
        return self._round(self.narrow(z) * (ends(self._dtype)[1] // divisor))

    def multiply(self, z: Array, factor: Array) -> Array:
        return self._round(z * factor[0] + _times_i(z) * factor[1])

    def _root(self, power: Array | int, order: int) -> Array:
        return self._twiddles[:, power % order * (self._twiddles.shape[1] // order)]

    def _butterfly(self, z: list[Array]) -> list[Array]:
        if len(z) == 2:
            return [z[0] + z[1], z[0] - z[1]]
        if len(z) == 4:
            arm = _times_i(z[1] - z[3]) * (1 if self._is_inverse else -1)
            return [
                z[0] + z[1] + z[2] + z[3],
                z[0] - z[2] + arm,
                z[0] - z[1] + z[2] - z[3],
                z[0] - z[2] - arm,
            ]
        if len(z) == 3:
            centre = z[0] - ((z[1] + z[2]) >> 1)
            arm = _times_i(self._round((z[1] - z[2]) * self._root(1, 3)[1]))
            return [z[0] + z[1] + z[2], centre + arm, centre - arm]
        sums, gaps, roots = (
            (z[1] + z[4], z[2] + z[3]),
            (z[1] - z[4], z[2] - z[3]),
            self._root(np.arange(1, 3), 5).T,
        )
        near, far = (
            z[0] + self._round(sums[0] * a[0]) + self._round(sums[1] * b[0]) for a, b in (roots, roots[::-1])
        )
        near_arm = _times_i(self._round(gaps[0] * roots[0, 1]) + self._round(gaps[1] * roots[1, 1]))
        far_arm = _times_i(self._round(gaps[0] * roots[1, 1]) - self._round(gaps[1] * roots[0, 1]))
        return [z[0] + sums[0] + sums[1], near + near_arm, far + far_arm, far - far_arm, near - near_arm]

    def run(self, z: Array, factors: list[int]) -> Array:
        if not factors:
            return z
        radix, count = factors[0], z.shape[-1]
        decimated = np.moveaxis(z.reshape(*z.shape[:-1], -1, radix), -1, 1)
        first, *others = np.moveaxis(self.divide(self.run(decimated, factors[1:]), radix), 1, 0)
        places = np.arange(count // radix)
        turned = [self.multiply(part, self._root(leg * places, count)) for leg, part in enumerate(others, 1)]
        return self.narrow(np.concatenate(self._butterfly([first, *turned]), axis=-1))


def _untangled(transform: _Transform, z: Array, count: int, twiddles: Array, halvings: int) -> Array:
    """Bins 1 to count - 1. The first and the last are left for the caller."""
    low = np.arange(1, count // 2 + 1)
    conjugate = np.array([1, -1]).reshape(2, 1, 1)
    direct, mirror = transform.divide(z[..., low], 2), transform.divide(z[..., count - low] * conjugate, 2)
    even, odd = direct + mirror, transform.multiply(direct - mirror, twiddles[:, low])
    bins = np.zeros((*z.shape[:-1], count + 1), np.int64)
    bins[..., low] = int32(even + odd) >> halvings
    bins[..., count - low] = int32((even - odd) * conjugate) >> halvings
    return transform.narrow(bins)


def _complex(values: Array, count: int) -> Array:
    return wide(values).reshape(-1, count, 2).transpose(2, 0, 1)


def _rfft(op: Operator, x: Array) -> Array:
    count = op.options["fft_length"] // 2
    transform = _Transform(count, x.dtype, False)
    frames = np.pad(x.reshape(-1, x.shape[-1]), ((0, 0), (0, 2 * count - x.shape[-1])))
    z = transform.run(_complex(frames, count), _radices(count))
    bins = _untangled(transform, z, count, _untangling_twiddles(count, x.dtype, False), 1)
    real, imaginary = transform.divide(z[..., 0], 2)
    bins[0, :, 0], bins[0, :, count] = real + imaginary, real - imaginary
    return bins.transpose(1, 2, 0)


def _irfft(op: Operator, x: Array) -> Array:
    count = op.options["fft_length"] // 2
    transform, bins = _Transform(count, x.dtype, True), _complex(x, count + 1)
    z = _untangled(transform, bins, count, _untangling_twiddles(count, x.dtype, True), 0)[..., :count]
    first, last = bins[0, :, 0], bins[0, :, count]
    z[..., 0] = transform.divide(np.stack([first + last, first - last]), 2)
    return transform.run(z, _radices(count)).transpose(1, 2, 0)


REFERENCES: References = {"CUSTOM:SignalRfft": _rfft, "CUSTOM:SignalIrfft": _irfft}
