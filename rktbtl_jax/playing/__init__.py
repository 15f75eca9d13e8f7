"""The browser game. The page only sends keys and paints frames: every tick is the real step."""
