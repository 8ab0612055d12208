from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("terms_billing", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="account",
            name="credit_limit",
            field=models.PositiveBigIntegerField(
                blank=True, default=0, null=True, verbose_name="credit limit"
            ),
        ),
    ]
