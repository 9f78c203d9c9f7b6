"""Signals, complex numbers, linear algebra, statistics and special functions: see expressions.py."""

import numpy as np
import paddle as P
from expressions import json
from paddle import fft, signal
from paddle import linalg as L


def inputs(turn):
    random = np.random.default_rng(turn)
    n, samples = [(2, 41), (3, 56)][turn]
    special = [0, 0.5, -0.5, 1, -1, 1.5, 2, -2.5, 3.9, 4.1, 7.9, -8.1, 30, np.nan, 1e-3, 0.999]

    def real(*shape):
        return random.normal(size=shape).astype("float32")

    return {
        "x": ([-1, 4, 6], real(n, 4, 6)),
        "y": ([-1, 4, 6], real(n, 4, 6)),
        "wave": ([-1, -1], real(n, samples)),
        "a": ([-1, 4, 4], real(n, 4, 4) + 3 * np.eye(4, dtype="float32")),
        "fixed": ([3, 3], real(3, 3).astype("float64")),
        "gaps": ([-1, 6], np.where(real(n, 6) > 0.5, np.nan, real(n, 6)).astype("float32")),
        "k": ([-1, 9], random.integers(0, 4, (n, 9))),
        "s": ([16], np.array(special, "float32")),
    }


def parts(z):
    return [P.as_real(each) if P.is_complex(each) else each for each in P.utils.flatten(z)]


def z(v):
    return P.complex(v.x, v.y)


def w(v):
    return P.complex(v.y, v.x * 2)


def gram(v):
    return P.matmul(v.a, v.a, transpose_y=True)


def unsigned(tensors):
    return [P.abs(each) for each in tensors]


SIGNALS = [
    lambda v: parts([fft.rfft(v.wave), fft.fft(v.x, 7, 1, "ortho"), fft.ihfft2(v.x), fft.ifft2(z(v))]),
    lambda v: [fft.irfft(z(v)), fft.hfft(z(v), 7), fft.irfft2(z(v), norm="forward")],
    lambda v: [signal.frame(v.wave, 8, 3), signal.frame(v.x[0], 2, 1, 0)],
    lambda v: [signal.overlap_add(v.x, 3), signal.overlap_add(v.x, 2, 0)],
    lambda v: [signal.istft(P.complex(v.x, v.y), 6, 2), P.abs(signal.stft(P.concat([v.x[:, 0], v.y[:, 0]], 1), 8))],
    lambda v: parts([z(v) * w(v), z(v) / w(v), z(v) - w(v), z(v) * 2 + 1, P.conj(z(v)), P.angle(z(v))]),
    lambda v: parts([z(v)[:, 1:3], z(v).transpose([0, 2, 1]), P.stack([z(v), w(v)]), P.sum(z(v), 1)]),
    lambda v: parts([P.matmul(z(v), w(v), False, True), P.exp(z(v)), P.sin(z(v)), P.cumprod(z(v), 1)]),
    json(lambda v: parts([P.concat([z(v), w(v)], 1), P.where(v.x > 0, z(v), w(v)), z(v) * 1j, v.x * z(v)])),
    json(lambda v: parts([P.sqrt(z(v)), P.log(z(v)), P.tanh(z(v)), L.inv(P.complex(v.a, v.x[..., :4]))])),
]

LINEAR_ALGEBRA = [
    lambda v: [L.det(v.a), L.slogdet(v.a), L.solve(v.a, v.x), L.solve(v.a[0], v.x), L.matrix_power(v.fixed, -3)],
    lambda v: [L.triangular_solve(v.a, v.x), L.triangular_solve(v.a, v.x, False, True, True)],
    lambda v: [L.cholesky(gram(v), True), L.cholesky_solve(v.x, L.cholesky(gram(v)))],
    lambda v: [L.lu(v.x, get_infos=True), L.lu_unpack(*L.lu(v.x.transpose([0, 2, 1])))],
    lambda v: [L.qr(v.x), L.qr(v.x.transpose([0, 2, 1]), "complete")],
    lambda v: [unsigned(L.svd(v.x)), unsigned(L.eigh(v.a, "U")), P.sort(P.abs(L.eig(v.fixed)[0])), L.pinv(v.x)],
    lambda v: [L.matrix_rank(P.concat([v.x, v.x], 1)), L.matrix_rank(v.a, 2.5), L.eigvalsh(v.a)],
    lambda v: L.lstsq(v.x.transpose([0, 2, 1]), v.y.transpose([0, 2, 1]), driver="gelsd"),
    lambda v: [P.kron(v.x, v.a[0]), P.cross(v.x[..., :3], v.y[..., :3], 2), L.multi_dot([v.a[0], v.a[1], v.x[0]])],
    json(lambda v: [L.lu_solve(v.x, *L.lu(v.a)), L.svdvals(v.x)]),
]

STATISTICS = [
    lambda v: [P.cumprod(v.x, 1), P.cummax(v.gaps, 1), P.cummin(v.k, 0), P.logcumsumexp(v.x * 40, 2)],
    lambda v: [P.median(v.x, 2), P.mode(v.k), P.quantile(v.x, 0.3, 1), P.renorm(v.x, 2.0, 1, 3.0)],
    lambda v: [P.bincount(v.k.flatten(), minlength=2), P.histogram(v.x, 5), P.histogram(v.k, 3, 1, 3)],
    lambda v: [P.unique_consecutive(v.k, True, True), P.unique_consecutive(v.k[:1], axis=1)],
    lambda v: [P.searchsorted(P.sort(v.x), v.y), P.bucketize(v.s, P.sort(v.x[0, 0]), right=True)],
    json(lambda v: [P.nanmedian(v.gaps, 1), P.median(v.gaps, 1, mode="min"), P.histogram(v.x, 4, density=True)]),
    lambda v: [P.lgamma(v.s), P.digamma(v.s), P.erfinv(v.s), P.logit(v.s), P.polygamma(P.abs(v.x), 2)],
    lambda v: [P.i0(v.s), P.i0e(v.s), P.i1(v.s), P.i1e(v.s), P.lgamma(v.fixed * 4), P.heaviside(v.s, v.s + 1)],
    json(lambda v: [P.copysign(v.x, v.y), P.gammaincc(P.abs(v.x) * 4, P.abs(v.y) * 4), P.nextafter(v.x, v.y) > v.x]),
]

GROUPS = {"signals": SIGNALS, "linear_algebra": LINEAR_ALGEBRA, "statistics": STATISTICS}
