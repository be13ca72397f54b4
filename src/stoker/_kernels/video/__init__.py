"""From a video's planes to pixels."""
