"""How soccer looks: in pictures, on the play page and in plots."""
