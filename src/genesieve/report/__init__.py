"""What a run hands to its reader: the joined tables, their text exports, the figures and the page."""
