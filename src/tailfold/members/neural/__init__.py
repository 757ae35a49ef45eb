"""A task's head over an encoder, trained by gradient descent on each fold."""
