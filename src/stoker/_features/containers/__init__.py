"""Files of many records: WebDataset, TFRecord, RecordIO and LMDB."""
