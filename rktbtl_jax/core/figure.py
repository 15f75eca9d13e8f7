"""A matplotlib figure that needs no pyplot."""

import io

from matplotlib.figure import Figure


class Picture(Figure):
    """Shows in a notebook without pyplot, which would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()
