"""The paper's network (section 4): tensors to logits."""
