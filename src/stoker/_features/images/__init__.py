"""Decoding images and masks, demosaicing, and JPEG distortion."""
