import pandas as pd


def clean_rows(frame: pd.DataFrame) -> list[list]:
    # A column of floats or times cannot hold None, and turns it back into NaN or NaT. One of objects can.
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
