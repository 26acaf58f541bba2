"""What the trainers of several methods share: data, validation, mining and augmentation."""
