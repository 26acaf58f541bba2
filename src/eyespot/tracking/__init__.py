"""Following objects through video: by their colours, or by linking detections."""
