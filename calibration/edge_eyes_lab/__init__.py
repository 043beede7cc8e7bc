"""Offline work: labelling, training, int8 calibration and TFLite export."""
