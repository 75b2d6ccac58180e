"""The operators as a PyTorch user writes them. `torch_compile` compiles these functions."""
