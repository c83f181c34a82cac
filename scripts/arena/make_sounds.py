#!/usr/bin/env python3
"""Synthesises the arena's sounds into the `assets` folder beside this file."""

import math
import random
import struct
import wave
from pathlib import Path

RATE = 16_000

Samples = list[float]


def envelope(index: int, count: int) -> float:
    """Rises in 3 ms and dies away to nothing, so that neither end clicks."""
    return min(1.0, index / (0.003 * RATE)) * (1 - index / count) ** 2


def tone(seconds: float, start_hz: float, end_hz: float, bite: float = 0.0) -> Samples:
    """A note that glides between two pitches. `bite` bends its sine towards a square."""
    count = round(seconds * RATE)
    phase = 0.0
    samples = []
    for index in range(count):
        phase += math.tau * start_hz * (end_hz / start_hz) ** (index / count) / RATE
        samples.append(math.tanh(math.sin(phase) * (1 + bite)) * envelope(index, count))
    return samples


def noise(seconds: float, start_hz: float, end_hz: float) -> Samples:
    """Noise through a low-pass filter whose cut-off glides between two pitches."""
    count = round(seconds * RATE)
    source = random.Random(count)
    level = 0.0
    samples = []
    for index in range(count):
        cut_off = start_hz * (end_hz / start_hz) ** (index / count)
        level += (source.uniform(-2, 2) - level) * (1 - math.exp(-math.tau * cut_off / RATE))
        samples.append(level * envelope(index, count))
    return samples


def mix(*parts: Samples) -> Samples:
    """The parts played together."""
    return [sum(part[index] for part in parts if index < len(part)) for index in range(max(map(len, parts)))]


def arpeggio(step: float, ring: float, pitches: list[float], bite: float = 0.0) -> Samples:
    """Notes that begin `step` seconds apart and last `ring` seconds each."""
    return mix(*([0.0] * round(n * step * RATE) + tone(ring, hz, hz, bite) for n, hz in enumerate(pitches)))


def save(path: Path, samples: Samples) -> None:
    """Writes 16-bit mono, a little under full scale."""
    gain = 0.85 * 32_767 / max(map(abs, samples))
    with wave.open(str(path), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(RATE)
        file.writeframes(struct.pack(f"<{len(samples)}h", *(round(sample * gain) for sample in samples)))


def main() -> None:
    """Writes every sound."""
    sounds = {
        "beat": tone(0.1, 523, 523, bite=1),
        "blast": mix(noise(0.5, 2200, 90), tone(0.35, 110, 35, bite=2)),
        "dash": noise(0.18, 500, 4500),
        "death": mix(tone(0.4, 440, 55, bite=3), noise(0.25, 3000, 300)),
        "fanfare": arpeggio(0.06, 0.26, [523, 659, 784, 1047], bite=1.5),
        "hit": tone(0.05, 1500, 1900),
        "hurt": mix(tone(0.12, 190, 80, bite=2), noise(0.05, 1500, 400)),
        "launch": mix(noise(0.26, 700, 2600), tone(0.16, 120, 320, bite=1)),
        "mend": arpeggio(0.05, 0.18, [659, 880, 1319]),
        "shot": mix(tone(0.11, 1300, 220, bite=1.5), noise(0.03, 5000, 1500)),
    }
    for name, samples in sounds.items():
        save(Path(__file__).parent / "assets" / f"arena-{name}.wav", samples)


if __name__ == "__main__":
    main()
