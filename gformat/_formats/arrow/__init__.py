"""Parquet, Arrow files and data frames. Importing any module here imports pyarrow."""
