using System.Numerics;
using Retick;

namespace Example;

/// <summary>Plays a game such as `arena`: walks in circles, and uses its abilities.</summary>
internal sealed class Walker
{
    private const int PicturesBetweenPresses = 30;

    private int pictures;
    private Vector2? lastPlace;

    public float Distance { get; private set; }

    public int Events { get; private set; }

    public void Play(Client client, in Picture picture)
    {
        // A game would play each sound and spark here, from `picture.EventAt`.
        Events += picture.EventCount;

        Vector2? place = FindSelf(picture);
        if (place is Vector2 now && lastPlace is Vector2 before)
        {
            Distance += Vector2.Distance(before, now);
        }
        lastPlace = place;
        SendControls(client, picture.World);
    }

    private static Vector2? FindSelf(in Picture picture)
    {
        picture.World.TryGetColumn("actor", out Column actors);
        picture.World.TryGetColumn("owner", out Column owners);
        foreach (uint entity in actors.Entities)
        {
            bool isOwn = owners.TryGetRow(entity, out Row owner) && owner.GetUint("seat") == picture.Seat;
            if (isOwn && picture.TryGetPosition(entity, out Vector2 at))
            {
                return at;
            }
        }
        return null;
    }

    private void SendControls(Client client, in World world)
    {
        pictures++;
        var heading = new Vector2(MathF.Cos(pictures / 40f), MathF.Sin(pictures / 40f));
        Span<ControlAction> actions = stackalloc ControlAction[world.ControlCount];
        int count = 0;
        for (int index = 0; index < world.ControlCount; index++)
        {
            Control control = world.ControlAt(index);
            if (control.Kind == ControlKind.Stick)
            {
                actions[count++] = new ControlAction(control.Index, heading);
            }
            else if (control.Kind != ControlKind.Press || pictures % PicturesBetweenPresses == 0)
            {
                actions[count++] = new ControlAction(control.Index, world.MapSize / 2);
            }
        }
        client.SetControls(actions[..count]);
    }
}
