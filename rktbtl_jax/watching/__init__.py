"""Matches as pictures.

`animation` asks the game what each frame holds, as polygons and text. `painter` paints that with
Agg, and `web/painter.js` on a canvas. Neither painter knows anything of the game.
"""
