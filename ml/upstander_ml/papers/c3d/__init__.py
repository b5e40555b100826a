"""The video network of Ye et al. (Remote Sensing, 2021), section 3.1."""
