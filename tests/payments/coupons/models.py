from django.apps.registry import Apps
from django.db import models


class Coupon(models.Model):
    code = models.CharField(max_length=32, primary_key=True)
    operator = models.CharField(max_length=200)
    held_until = models.FloatField(default=0)
    is_spent = models.BooleanField(default=False)

    class Meta:
        app_label = "coupons"
        # A registry of its own, so that no other test sees this model.
        apps = Apps()

    def __str__(self):
        return self.code
