"""The recurrent geometric network (RGN)."""
