"""From a pipeline to a training loop: epochs, ranks, and frameworks' tensors."""
