"""Link prediction: the table of backbones, and the race against other libraries."""
