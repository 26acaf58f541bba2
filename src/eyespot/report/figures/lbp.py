"""An LBP cascade is drawn as a Haar cascade is, with grids for features."""

from eyespot.report.figures.haar import draw as draw
