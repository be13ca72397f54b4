def read_jpeg_header(row_address: int, operands: int, workspace: int) -> int:
    return 2
