"""Random changes to a batch of training images, as a pure function of a seed."""

import math

import tensorflow as tf

from calibrant.schemas.sections.train import Augmentation


def augmented(pixels: tf.Tensor, config: Augmentation, seed: tf.Tensor) -> tf.Tensor:
    """Takes standardised pixels, [rows, height, width, channels]. Gaps get the mean colour."""
    height, width = pixels.shape[1:3]
    draws = tf.random.stateless_uniform([8, tf.shape(pixels)[0]], seed, -1, 1)
    flip_x, flip_y, shift_x, shift_y, turn, zoom, brightness, contrast = tf.unstack(draws)
    if config.flip != "none" or config.shift or config.rotate or config.zoom:
        scale, angle = 1 + config.zoom * zoom, math.radians(config.rotate) * turn
        cos, sin = tf.cos(angle) / scale, tf.sin(angle) / scale
        sign_x = tf.where((flip_x < 0) & (config.flip != "none"), -1.0, 1.0)
        sign_y = tf.where((flip_y < 0) & (config.flip == "both"), -1.0, 1.0)
        # Each output pixel is read from (xx x + xy y + x0, yx x + yy y + y0).
        xx, xy, yx, yy = sign_x * cos, -sign_x * sin, sign_y * sin, sign_y * cos
        middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
        x0 = middle_x - xx * middle_x - xy * middle_y + _whole(shift_x, config.shift * width)
        y0 = middle_y - yx * middle_x - yy * middle_y + _whole(shift_y, config.shift * height)
        moved = tf.raw_ops.ImageProjectiveTransformV3(
            images=pixels,
            transforms=tf.pad(tf.stack([xx, xy, x0, yx, yy, y0], axis=1), [[0, 0], [0, 2]]),
            output_shape=[height, width],
            fill_value=0.0,
            interpolation="BILINEAR",
        )
        pixels = tf.ensure_shape(moved, pixels.shape)
    if config.brightness or config.contrast:
        per_image = (slice(None), tf.newaxis, tf.newaxis, tf.newaxis)
        mean = tf.reduce_mean(pixels, axis=[1, 2], keepdims=True)
        pixels = mean + (pixels - mean) * (1 + config.contrast * contrast)[per_image]
        pixels += (config.brightness * brightness)[per_image]
    return pixels


def _whole(draw: tf.Tensor, most: float) -> tf.Tensor:
    """Spreads U(±1) evenly over the whole numbers up to about ±most, which blur nothing."""
    reach = round(most)
    return tf.floor((draw + 1) / 2 * (2 * reach + 1)) - reach
