"""Abdominal tissue as echo strength along a curved probe's scan lines, and its speckled picture."""

import cv2
import numpy as np

from models.simulation.fan import Fan
from models.simulation.shapes import Field, Image, Oval, Ring, inside, mix, noise, ridge

SAMPLES, LINES = 448, 288


class Abdomen:
    """A canvas, painted from the deepest tissue to the skin. `echo` is in decibels above liver."""

    def __init__(self, fan: Fan, rng: np.random.Generator) -> None:
        self.fan, self.rng = fan, rng
        self.depth, self.angle = fan.samples(SAMPLES, LINES)
        self.x, self.y = fan.position(self.depth, self.angle)
        self.wall_depth = rng.uniform(15, 25) + 1.3 * self.noise(SAMPLES, 110)[:1]
        self.wall_depth += rng.uniform(-6, 6) * self.angle + rng.uniform(0, 22) * self.angle**2
        fat = rng.uniform(2, 6) + 3 * self.noise(34, 30) + 2.2 * self.noise(8, 14) + 1.3 * self.noise(3, 7)
        loops = ridge(self.noise(36, 42), 0.22) * np.clip(0.5 + self.noise(40, 25), 0, 1.3)
        self.echo: Field = fat + 6 * loops

    def noise(self, down: float, across: float) -> Field:
        return noise(self.rng, (SAMPLES, LINES), down, across)

    def facing(self, distance: Field) -> Field:
        """From 0 where a surface runs along the beam, and reflects nothing back, to 1 where it faces the probe."""
        slope: Field = np.gradient(distance, self.fan.depth / SAMPLES, axis=0)
        return np.minimum(np.abs(slope), 1)

    def paint_liver(self, distance: Field, diaphragm: Field) -> None:
        """The liver, with lung beyond it where `diaphragm` is 1 and bowel elsewhere."""
        rng = self.rng
        beyond = np.cumsum(inside(-distance, 1.0) * (self.depth > self.wall_depth), axis=0) * self.fan.depth / SAMPLES
        gas = np.clip(0.28 + 0.1 * self.noise(300, 30), 0.08, 1)
        bowel = self.echo - np.minimum(gas * np.maximum(beyond - rng.uniform(15, 45), 0), 15)
        lung = 1.5 * self.noise(40, 25) - 9 + 10 * ridge(distance, rng.uniform(8, 20))
        parenchyma = 0.6 * self.noise(70, 45) + 0.45 * self.noise(14, 10) + 0.7 * self.noise(4, 5)
        parenchyma += 11 * np.maximum(self.noise(4, 8) - 2.1, 0)  # portal tracts too small to show a lumen
        self.echo = mix(mix(bowel, lung, diaphragm), parenchyma, inside(distance, 0.7))
        facing = self.facing(distance)
        distance = distance + 0.3 * self.noise(9, 8)
        width = 0.9 + diaphragm * rng.uniform(1.2, 2.2)
        strength = (7 + diaphragm * rng.uniform(10, 16)) * (0.25 + 0.75 * facing) * (1 + 0.16 * self.noise(40, 16))
        self.echo += strength * ridge(distance - width, width)

    def paint_vessel(self, vessel: Oval, bend: float, wall: float) -> None:
        distance = vessel.distance(self.x, self.y + bend * (self.x - float(vessel.x)) ** 2)
        glint = self.facing(distance) ** 2 * np.maximum(0.8 + 0.4 * self.noise(12, 12), 0)
        distance += 0.3 * self.noise(12, 9)
        self.echo = mix(self.echo, -4.0 - 3.5 * float(vessel.short), inside(distance, 0.8))
        self.echo += wall * ridge(distance - 0.8, 0.8) * glint

    def paint_kidney(self, kidney: Oval) -> None:
        rng = self.rng
        distance = kidney.distance(self.x, self.y)
        fat = ridge(distance - 1, rng.uniform(1.0, 2.2) * np.exp(0.3 * self.noise(50, 35)))
        fat *= np.clip(0.1 + 0.8 * self.facing(distance) ** 2 + 0.18 * self.noise(40, 25), 0, 1)
        self.echo = mix(self.echo, rng.uniform(9, 14) + 2 * self.noise(10, 14), fat)
        organ = rng.uniform(-6, -2.5) + 0.8 * self.noise(14, 12)
        ragged = 1.1 * self.noise(13, 8) + 0.6 * self.noise(5, 4)
        for turn in np.linspace(0, 2 * np.pi, 8, endpoint=False) + rng.uniform(0, 1) + rng.normal(0, 0.12, 8):
            x, y = kidney.point(0.66 * np.cos(turn), 0.55 * np.sin(turn))
            size = kidney.short * rng.uniform(0.15, 0.23)
            pyramid = Oval(x, y, size, 0.8 * size, kidney.angle + turn).distance(self.x, self.y)
            organ -= rng.uniform(4, 8) * inside(pyramid + 0.5 * ragged, 1.4)
        x, y = kidney.point(rng.uniform(-0.05, 0.05), rng.uniform(0, 0.15))
        sinus = Oval(x, y, kidney.long * rng.uniform(0.55, 0.66), kidney.short * rng.uniform(0.3, 0.42), kidney.angle)
        bright = rng.uniform(7, 12) + 3.2 * self.noise(7, 7) - 9 * np.maximum(self.noise(9, 12) - 0.9, 0)
        organ = mix(organ, bright, inside(sinus.distance(self.x, self.y) + 1.6 * ragged, 1.3))
        self.echo = mix(self.echo, organ, inside(distance, 0.6))

    def paint_wall(self) -> None:
        """Skin, fat, muscle and peritoneum, as layers that follow the probe's face."""
        rng = self.rng
        wall = rng.uniform(-2, 3) + 3.0 * self.noise(3.5, 36) + 2 * self.noise(14, 70)
        for share in (0.3, 0.55, 0.76):
            fascia = self.wall_depth * (share + rng.uniform(-0.07, 0.07) + 0.05 * self.noise(SAMPLES, 75)[:1])
            wall += (9 + 3 * self.noise(30, 45)) * ridge(self.depth - fascia, rng.uniform(0.5, 1.1))
        wall += 12 * ridge(self.depth - 1.2, 0.9) + 13 * ridge(self.depth - self.wall_depth + 0.9, 0.8)
        self.echo = mix(self.echo, wall, inside(self.depth - self.wall_depth, 0.4))

    def outline(self, distance: Field) -> Ring:
        """In pixels, the edge of the largest visible region below the wall where the distance is negative."""
        region = ((distance < 0) & (self.depth > self.wall_depth)).astype(np.uint8)
        contours, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        line, sample = (
            cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.8, closed=True).reshape(-1, 2).T.astype(int)
        )
        ring = self.fan.to_pixels(np.column_stack([self.x[sample, line], self.y[sample, line]]).astype(float))
        clipped: Ring = np.clip(ring, 0, self.fan.shape[::-1])
        return clipped

    def picture(self, contrast: Field | float = 0.0) -> Image:
        """Scatterers convolved with the pulse, compounded, log-compressed and scan-converted.

        `contrast` is added after compression. The pulse spreads bright tissue into dark, so a lesion painted into
        `echo` would not appear at its true size.
        """
        rng = self.rng
        amplitude = np.exp(self.echo * (np.log(10) / 20).item())
        across, down = rng.uniform(0.95, 1.5), rng.uniform(0.6, 0.9)
        looks = int(rng.integers(2, 5))
        power = np.zeros_like(amplitude)
        for _ in range(2 * looks):  # each look has an in-phase and a quadrature part
            scatterers = amplitude * rng.standard_normal(amplitude.shape, np.float32)
            power += cv2.GaussianBlur(scatterers, (9, 5), across, sigmaY=down) ** 2
        decibels = 10 * np.log10(power * (2 * np.pi * across * down / looks) + 1e-3)
        speckle_reduction = rng.uniform(0.25, 0.6)
        decibels = cv2.addWeighted(
            decibels, 1 - speckle_reduction, cv2.GaussianBlur(decibels, (0, 0), 1.5), speckle_reduction, 0
        )
        side = self.angle / self.fan.half_angle
        lost_contact = rng.uniform(3, 20) * np.maximum(side, 0) ** 4 + rng.uniform(3, 20) * np.minimum(side, 0) ** 4
        attenuation = rng.uniform(1, 7) * (self.depth / self.fan.depth) ** 2
        decibels = decibels + contrast - lost_contact - attenuation + 0.4 * self.noise(SAMPLES, 22)
        liver_grey, dynamic_range = rng.uniform(60, 96), rng.uniform(25, 32)
        return self.fan.scan_convert(liver_grey * np.maximum(1 + decibels / dynamic_range, 0) ** 1.5)
