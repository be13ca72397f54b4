"""How records are divided among shards. Readers and iterators must agree on it."""


def shard_range(records: int, shards: int, shard: int) -> range:
    """The records of a shard. Shard numbers wrap around, and sizes differ by at most one."""
    shard %= shards
    return range(records * shard // shards, records * (shard + 1) // shards)


def divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
