"""Decoding audio, and splitting it into the pieces that Whisper takes."""

from collections.abc import Iterator
from io import BytesIO

import av
import numpy as np
from numpy.typing import NDArray

from openclaw import ClawError

RATE = 16_000
LONGEST_MINUTES = 30
SILENCE = 0.002

# FFmpeg also knows playlists, which would have it open the files and URLs that they name.
_CONTAINERS = "ogg,mp3,mov,wav,matroska,flac,aac,amr,aiff,caf"

Samples = NDArray[np.float32]


def decode(data: bytes) -> Samples:
    resampler = av.AudioResampler("flt", "mono", RATE)
    parts: list[Samples] = [np.zeros(0, np.float32)]
    length = 0
    try:
        with av.open(BytesIO(data), "r", options={"format_whitelist": _CONTAINERS}) as file:
            for frame in file.decode(audio=0):
                for each in resampler.resample(frame):
                    parts.append(np.asarray(each.to_ndarray()[0], np.float32))
                    length += each.samples
                if length > LONGEST_MINUTES * 60 * RATE:
                    raise ClawError(f"it is longer than {LONGEST_MINUTES} minutes")
    except (av.FFmpegError, IndexError):
        raise ClawError("it is damaged, or not audio of a known format") from None
    return np.concatenate(parts)


def pieces(samples: Samples, seconds: int = 30) -> Iterator[Samples]:
    """Yield pieces of up to `seconds`, each cut at the quietest moment of its last third.

    Silent pieces are left out, since Whisper makes up words for them.
    """
    step, earliest, latest = RATE // 5, seconds * 2 // 3 * RATE, seconds * RATE
    while len(samples):
        end = len(samples)
        if end > latest:
            loudness = np.square(samples[earliest:latest]).reshape(-1, step).sum(axis=1)
            end = earliest + int(loudness.argmin()) * step + step // 2
        piece, samples = samples[:end], samples[end:]
        if np.abs(piece).max() > SILENCE:
            yield piece
