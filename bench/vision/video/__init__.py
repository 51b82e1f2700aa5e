"""Object masks from ordinary colour video. Only `networks`, `sam` and `arms` import PyTorch."""
