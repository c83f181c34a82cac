using System.Numerics;
using Retick;
using static Tests.Setup;

namespace Tests;

internal static class ClientTests
{
    private static readonly TimeSpan PictureLength = TimeSpan.FromMilliseconds(16);

    public static void ALocalClientPlays()
    {
        using Client client = Client.Local(Games, Counter, seat: 1);
        Play(client, pause: TimeSpan.Zero);
    }

    public static void AClientPlaysOnAServerAsAPeer()
    {
        using Client client = Client.Join(SharedEngine, Server, new JoinOptions { Variant = "counter" });
        Play(client, PictureLength);
    }

    public static void AClientPlaysOnAServerOnViewsAndChats()
    {
        var options = new JoinOptions { Name = "Íñigo", Variant = "counter", ViewsOnly = true };
        using Client client = Client.Join(SharedEngine, Server, options);
        Until(client, PictureLength, picture => picture.Positions.Length == 2);
        client.Say("<b>¡hola!</b>");
        Message message = Until(client, PictureLength, picture => picture.MessageCount > 0).MessageAt(0);
        Check(message.Name.Is("Íñigo") && message.Text.Is("<b>¡hola!</b>"));
        Play(client, PictureLength);
    }

    public static void BadArgumentsThrow()
    {
        using Client client = Client.Local(Games, Counter, seat: null);
        Picture picture = Until(client, TimeSpan.Zero, picture => picture.HasWorld);
        Check(picture.Seat == null);
        Throws<RetickException>("no control 9", () => client.SetControls([new ControlAction(9)]));
        Throws<ArgumentOutOfRangeException>("negative", () => client.Update(-PictureLength));
        Throws<InvalidOperationException>("since", () => _ = picture.Positions);
        var options = new JoinOptions { Order = "deadline never" };
        Throws<RetickException>("options.order", () => Client.Join(SharedEngine, Server, options));
    }

    private static void Play(Client client, TimeSpan pause)
    {
        Picture start = Until(client, pause, picture => picture.Positions.Length == 2);
        int seat = start.Seat!.Value;
        uint own = start.Positions[seat].Entity;
        var move = new ControlAction(start.World.GetControl("move").Index, Vector2.UnitY);
        var add = new ControlAction(start.World.GetControl("add").Index);

        int pictures = 0;
        int events = 0;
        int changes = 0;
        CheckAllocatesNothing(60, () =>
        {
            Thread.Sleep(pause);
            // Every tenth picture has a press, and a choice.
            bool presses = pictures++ % 10 == 0;
            ReadOnlySpan<ControlAction> actions = stackalloc ControlAction[] { move, add };
            client.SetControls(presses ? actions : actions[..1]);
            if (presses)
            {
                client.Choose(new Choice(0, 2, "así"));
            }
            Picture picture = client.Update(PictureLength);
            events += CountPopups(picture);
            changes += picture.GetChanges("counter.count").Changed.Length;
            Check(picture.TryGetPosition(own, out _) && picture.World.PlayerAt(seat).Team == seat);
        });
        Picture end = Until(client, pause, picture =>
        {
            events += CountPopups(picture);
            return events >= 12 && CountOf(picture.World, seat).GetUint("presses") == 12;
        });
        Check(events == 12 && changes > 0 && CountOf(end.World, seat).GetText("note").Is("así"));
        Check(end.TryGetPosition(own, out Vector2 at) && at.Y > 12);

        client.Choose(new Choice(0, 1));
        uint token = Until(client, pause, picture => !picture.Appeared.IsEmpty).Appeared[0];
        client.Choose(new Choice(token, 2));
        Check(Until(client, pause, picture => !picture.Gone.IsEmpty).Gone[0] == token);
        client.Leave();
        Check(!Until(client, pause, picture => picture.Stage == Stage.Ended).Reason.IsEmpty);
    }

    private static int CountPopups(in Picture picture)
    {
        int count = 0;
        for (int index = 0; index < picture.EventCount; index++)
        {
            count += picture.EventAt(index).Schema.Name.Is("view.popup") ? 1 : 0;
        }
        return count;
    }

    /// <summary>The first picture that fits. It gives up after two minutes of them.</summary>
    private static Picture Until(Client client, TimeSpan pause, Func<Picture, bool> fits)
    {
        for (int count = 0; count < 7500; count++)
        {
            Thread.Sleep(pause);
            Picture picture = client.Update(PictureLength);
            if (fits(picture))
            {
                return picture;
            }
            Check(picture.Stage != Stage.Ended, $"it has ended: {picture.Reason.ToString()}");
        }
        throw new TimeoutException();
    }
}
