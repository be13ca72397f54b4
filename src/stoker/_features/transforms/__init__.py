"""The transforms of torchvision, timm, Hugging Face and Albumentations, run by our kernels."""
