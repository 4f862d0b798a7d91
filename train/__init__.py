"""Training: from labelled pictures to an integer cascade.

`training.train` does it, with `settings.Settings`. `saving.train_to_file` writes the files too.
"""
