"""Where one map lies on another, and whether they show the same place at all.

Maps are compared by their curvature, which piston and tilt do not touch, from the finest scale to the
coarsest.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from kernels.alignment import Lags
from pipeline.fusion import relief, robust
from pipeline.fusion.offsets import MIN_SHARED, Offset, onto_pixels, overlap, refine
from pipeline.fusion.settings import Matching
from pipeline.scan import Heights, ScanError
from pipeline.units import show_length

# The scale in pixels, and the standard deviations at which curvature is bounded. The tight bound is for
# steep surfaces, on which spikes are not sharp enough to be taken out.
# The loose one is for a flat whose only features are a few pits or scratches.
_LOOSE = 100.0
_VIEWS = ((1, 6.0), (1, 1.0), (3, 6.0), (3, _LOOSE), (9, 6.0), (27, 6.0))
_NOISIEST = 25e-9  # metres RMS; scans without any relief that differ by more are rough, not noisy
_WHITE = 1.3  # times the finest detail, up to which a spread is that of white noise
_SURE = 0.1  # pixels squared of doubt, below which no coarser view is tried
_MARGIN = 3  # lags beyond the search, to see a peak that lies outside it
_SIGNIFICANT = 6.0  # standard deviations of a chance correlation


class AmbiguousError(ScanError):
    """Many positions fit."""


@dataclass(frozen=True, eq=False)
class Match:
    offset: Offset
    doubt: NDArray[np.float64]  # second moments of the offsets that fit as well, in pixels squared
    correlation: float | None  # None for a featureless overlap, which keeps its nominal offset

    @property
    def located(self) -> bool:
        return self.correlation is not None and np.trace(self.doubt) < 2


def match(a: Heights, b: Heights, nominal: Offset, settings: Matching) -> Match:
    """Of offsets that fit equally well, the one nearest to `nominal`. Raises ScanError."""
    reach = settings.search + _MARGIN
    in_a, in_b = overlap(a.shape, b.shape, nominal, reach)
    corner = np.array([in_a[0].start - in_b[0].start, in_a[1].start - in_b[1].start])
    centre = np.rint(nominal).astype(int) - corner
    pair = _Pair(a[in_a], b[in_b])
    doubted, found = False, []
    for scale, bound in _VIEWS:
        if scale > 1 and 4 * scale > min(*pair.a.shape, *pair.b.shape):
            break
        field = pair.correlate(scale, bound, *(np.arange(at - reach, at + reach + 1) for at in centre))
        field.r[field.count < max(MIN_SHARED, 0.2 * field.count[reach, reach])] = -1
        best = _highest(field.r) if settings.search else (reach, reach)
        if not field.confirms(best, doubted and scale > 1, settings):
            if bound < _LOOSE and field.texture_share() > 0.5:
                doubted = True
                # Parts of one design share their form, so that cannot make up for a wholly foreign texture.
                foreign = field.agreement[best] < 0.25 * field.texture_share()
                if foreign and (scale, bound) != _VIEWS[0] and settings.max_residual is None:
                    break
            continue
        if not settings.search:
            return Match(nominal, np.zeros((2, 2)), float(field.r[best]))
        moved, rivals = field.locate(best)
        offset, doubt = pair.refined(centre + moved, scale, settings.search)
        found.append(Match(offset + corner, doubt + rivals, float(field.r[best])))
        if np.trace(found[-1].doubt) < _SURE:
            break
    if settings.search and not any(np.trace(each.doubt) < 1 for each in found):
        # Noise, or a form with little curvature: the heights themselves may still fit down to the noise.
        by_relief = pair.by_relief(centre, settings.search)
        if by_relief and pair.residual(by_relief.offset)[1]:
            found.append(replace(by_relief, offset=by_relief.offset + corner))
    if found:
        surest = min(found, key=lambda each: np.trace(each.doubt))
        if np.abs(surest.offset - nominal).max() > settings.search + 0.5:
            raise ScanError(
                f"lie more than {settings.search} pixels from where they should; check the positions, or"
                " raise `search`"
            )
        if settings.search and settings.max_residual is None:
            _require_one_part(*pair.aligned(surest.offset - corner))
        return surest
    residual, white = pair.residual(centre)
    if white and settings.max_residual is None and residual > _NOISIEST and all(map(_only_grain, (a, b))):
        raise ScanError(
            f"do not show the same place: they share no texture and differ by {show(residual)} RMS. If that"
            " is the instrument's noise, give `max_residual`"
        )
    if white or settings.max_residual is not None:
        return Match(nominal, np.eye(2) * settings.search**2, None)
    raise ScanError(
        f"do not show the same place: no shift of up to {settings.search} pixels makes their texture match,"
        f" and they differ by {show(residual)} RMS. Check the files and their order; if they are right,"
        " raise `search`, or give `max_residual` for a surface that is smoother than the noise"
    )


def _only_grain(heights: Heights) -> bool:
    return robust.spread(_levelled(heights)) <= _WHITE * robust.white_noise(heights)


def _require_one_part(heights: Heights, difference: Heights) -> None:
    if relief.holds_texture(difference, heights):
        raise ScanError(
            "do not show the same place: their main features match, but they differ by"
            f" {show(robust.spread(_levelled(difference)))} RMS, in a texture that noise does not explain. If"
            " they are of one part, and vibration is the cause, give `max_residual`"
        )


def find(a: Heights, b: Heights) -> Offset | None:
    """The offset with no nominal position to go by; None if nothing matches. Raises AmbiguousError."""
    pair, ambiguous, textured = _Pair(a, b), False, False
    lags = [np.arange(1 - m, n) for n, m in zip(a.shape, b.shape, strict=True)]
    for scale, bound in _VIEWS[:3]:
        field = pair.correlate(scale, bound, *lags)
        field.r[field.count < max(10 * MIN_SHARED, 0.03 * field.count.max())] = -1
        strength = np.arctanh(field.heights().clip(0, 0.995)) - _SIGNIFICANT / np.sqrt(field.samples)
        best = _highest(strength)
        textured = textured or field.texture_share() > 0.3
        if strength[best] <= 0 or field.agreement[best] < 0.6 * field.texture_share():
            continue
        rivals = np.argwhere(strength > 0.7 * strength[best])
        if np.abs(rivals - best).max() <= 2 + 3 * scale and field.beyond_chance(best):
            return np.array([lag[at] for lag, at in zip(lags, best, strict=True)], float)
        ambiguous = ambiguous or field.agreement[best] > 0.9
    if ambiguous or not textured:
        raise AmbiguousError("periodic" if textured else "featureless")
    return None


def check_residual(residual: float, settings: Matching) -> None:
    if settings.max_residual is not None and residual > settings.max_residual:
        raise ScanError(
            f"differ by {show(residual)} RMS after alignment, and `max_residual` is"
            f" {show(settings.max_residual)}; do they show the same place?"
        )


def show(metres: float, digits: int = 3) -> str:
    return show_length(metres, digits)


def _vagueness(located: tuple[Offset, NDArray[np.float64]]) -> float:
    return float(np.trace(located[1]))


def _highest(values: Heights) -> tuple[int, int]:
    return divmod(int(values.argmax()), values.shape[1])


def _curvature(heights: Heights, scale: int, bound: float, floor: float) -> Heights:
    """Second differences down and across, less their median, averaged over `scale` pixels."""
    lag = max(2, scale)
    layers = np.full((2, *heights.shape), np.nan)
    for layer, source in ((layers[0], heights), (layers[1].T, heights.T)):
        layer[lag:-lag] = relief.second_differences(source, lag)
    measured = ~np.isnan(layers)
    for layer, known in zip(layers, measured, strict=True):
        if known.any():
            layer -= np.median(layer[known][::7])
    layers = _bounded(layers, max(20, bound), floor)
    # The finest view is of texture alone: a strong form would match on any part of the same design.
    layers = _averaged(layers, scale, 0.3) if scale > 1 else layers - _averaged(layers, 9, 0.1)
    return _bounded(layers, bound, floor)


def _averaged(maps: Heights, side: int, least: float) -> Heights:
    """Over a square, of which at least this share must be measured."""
    measured = ~np.isnan(maps)
    total, share = (
        ndimage.uniform_filter(values, side, mode="constant", axes=(-2, -1))
        for values in (np.where(measured, maps, 0), measured.astype(float))
    )
    return total / np.where(share > least, share, np.nan)


def _local_means(heights: Heights, side: int, least: float) -> Heights:
    """None at the edges: on a slope they would be off alike in both maps, and match at no shift."""
    means, rim = _averaged(heights, side, least), side // 2
    means[:rim] = means[-rim:] = means[:, :rim] = means[:, -rim:] = np.nan
    return means


def _bounded(layers: Heights, sigmas: float, floor: float) -> Heights:
    """So that a patch of false heights in one map cannot outweigh the texture."""
    limit = sigmas * max(floor, *map(robust.spread, layers))
    return layers.clip(-limit, limit)


class _Pair:
    def __init__(self, a: Heights, b: Heights) -> None:
        self.floor = 10 * max(robust.resolution(a), robust.resolution(b))
        self.a, self.b = _without_spikes(a), _without_spikes(b)

    def refined(self, start: NDArray, scale: int, search: int) -> tuple[Offset, NDArray[np.float64]]:
        """Where noise drowns the slopes from pixel to pixel, those of local means are tried too."""
        tries = [refine(self.a, self.b, start, search)]
        if np.trace(tries[0][1]) > _SURE / 10:
            side = max(3, scale)
            tries.append(
                refine(_local_means(self.a, side, 0.8), _local_means(self.b, side, 0.8), start, search)
            )
        return min(tries, key=_vagueness)

    def by_relief(self, centre: NDArray, search: int) -> Match | None:
        """From local means, which average the noise away. None if they share no relief."""
        side = int(np.clip(min(*self.a.shape, *self.b.shape) // 5, 3, 9))
        a, b = (_local_means(each, side, 0.6) / self.floor for each in (self.a, self.b))
        found = relief.locate(a, b, centre, search + _MARGIN, search / 3, side)
        if found is None:
            return None
        offset, doubt, correlation = found
        if np.trace(doubt) < 1:
            offset, doubt = min((offset, doubt), self.refined(offset, side, search), key=_vagueness)
        return Match(offset, doubt, correlation)

    def aligned(self, offset: NDArray) -> tuple[Heights, Heights]:
        """The first map in the overlap, and its difference from the second."""
        in_a, in_b = overlap(self.a.shape, self.b.shape, offset)
        return self.a[in_a], self.a[in_a] - onto_pixels(self.b, offset)[in_b]

    def residual(self, offset: NDArray) -> tuple[float, bool]:
        """The RMS difference about its plane, and whether that is only white noise."""
        difference = _levelled(self.aligned(offset)[1])
        residual = robust.spread(difference)
        noise = max(robust.white_noise(difference), self.floor)
        # Another place's relief may be lower than the noise, but does not average away as that does.
        means = _local_means(difference, 9, 0.6)
        faint = robust.spread(means) <= max(2 * noise / 9, relief.REPEATABLE)
        return residual, residual <= _WHITE * noise and faint

    def correlate(self, scale: int, bound: float, rows: NDArray, columns: NDArray) -> "_Field":
        return _Field(self, scale, bound, Lags(self.a.shape, self.b.shape, rows, columns))


def _levelled(heights: Heights) -> Heights:
    if np.count_nonzero(~np.isnan(heights)) < MIN_SHARED:
        raise ScanError("do not overlap: they have too few measured pixels in common")
    return robust.levelled(heights)


def _without_spikes(heights: Heights) -> Heights:
    level = _levelled(heights)
    return np.where(robust.sharp(level) == 0, level, np.nan)


class _Field:
    """The normalised cross-correlation at one scale, over the pixels that both maps measured."""

    def __init__(self, pair: _Pair, scale: int, bound: float, lags: Lags) -> None:
        self._pair, self._scale, self._bound, self._lags = pair, scale, bound, lags
        self._details = a, b = [_curvature(each, scale, bound, pair.floor) for each in (pair.a, pair.b)]
        self._spectra = lags.spectrum(a), lags.spectrum(b)
        in_a, in_b = lags.spectrum(~np.isnan(a)), lags.spectrum(~np.isnan(b))
        self.count = np.rint(lags.sums(in_a, in_b))
        self.samples = self.count.clip(1) / (2 * scale**2 + 1)  # independent ones, were the maps white noise
        rounding = self.count.clip(1) * (pair.floor / 10) ** 2
        energy_a = lags.sums(lags.spectrum(a**2), in_b).clip(0) + rounding
        energy_b = lags.sums(in_a, lags.spectrum(b**2)).clip(0) + rounding
        product = lags.sums(*self._spectra)
        self.r = product / np.sqrt(energy_a * energy_b)
        self.agreement = 2 * product / (energy_a + energy_b)  # also falls if the amplitudes differ
        self._texture: float | None = None

    def texture_share(self) -> float:
        """The share of the detail that is not white noise, which the same place must show twice."""
        if self._texture is None:
            white = total = 0.0
            for heights, detail in zip((self._pair.a, self._pair.b), self._details, strict=True):
                sigma = max(robust.white_noise(heights), self._pair.floor)
                noise = 0 * heights + np.random.default_rng(0).normal(0, sigma, heights.shape)
                white += np.nansum(_curvature(noise, self._scale, self._bound, 0.0) ** 2)
                total += np.nansum(detail**2)
            self._texture = 1 - white / total if total > white else 0.0
        return self._texture

    def beyond_chance(self, at: tuple[int, int]) -> bool:
        return self.r[at] > self._chance(at)

    def _chance(self, at: tuple[int, int]) -> float:
        area = self._lags.correlation_area(*self._spectra)
        return float(np.tanh(_SIGNIFICANT * np.sqrt(area / self.count[at])))

    def confirms(self, at: tuple[int, int], doubted: bool, settings: Matching) -> bool:
        """That this is the same place. More is asked if `doubted`, because a finer texture did not match."""
        if self.r[at] < np.tanh(_SIGNIFICANT / np.sqrt(self.samples[at])):
            return False
        if self.agreement[at] > 0.9 or (settings.max_residual is not None and self.beyond_chance(at)):
            return True
        wanted = 0.9 if doubted else np.clip(self._chance(at), 0.6, 0.9)
        return self.agreement[at] > wanted * self.texture_share()

    def heights(self) -> Heights:
        """What each peak may reach between the pixels: generously, that of a parabola."""
        reached = self.r.copy()
        for r, top in ((self.r, reached), (self.r.T, reached.T)):
            before, at, after = r[:-2], r[1:-1], r[2:]
            peak = (at > before) & (at >= after) & (np.minimum(before, after) > -1)
            top[1:-1][peak] += 1.5 * (after - before)[peak] ** 2 / (8 * (2 * at - before - after)[peak])
        return reached

    def locate(self, best: tuple[int, int]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The whole offset from the middle of the field, and the second moments of rival peaks."""
        middle, samples = np.array(self.r.shape) // 2, self.samples[best]
        noise = max(1 - self.r[best], 1e-6) * (16 / samples + 4 / np.sqrt(samples))

        def nearest(cells: NDArray[np.intp]) -> NDArray[np.intp]:
            return cells[np.argmin(((cells - middle) ** 2).sum(axis=1))]

        labels, peaks = ndimage.label(self.heights() >= self.r[best] - noise, np.ones((3, 3)))
        tied = np.argwhere(labels)
        peak = np.where(labels == labels[tuple(nearest(tied))], self.r, -1)
        cell = nearest(np.argwhere(peak >= peak.max() - noise))
        away = tied - cell
        # Noise moves a weak, broad peak, and the slopes around it then agree with the wrong place.
        wander = (self._scale**2 - 1) * (self.r[best] ** -2 - 1) / samples
        return cell - middle, away.T @ away / len(away) * (peaks > 1) + max(wander, 0) * np.eye(2)
