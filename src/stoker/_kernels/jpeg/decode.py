def decode_jpeg(row_address: int, operands: int, workspace: int) -> int:
    return 2
